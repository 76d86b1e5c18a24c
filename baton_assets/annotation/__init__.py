"""The blind annotation kit, which checks the action rules against what a person sees."""
