"""The paper's tables as named studies: `catalogue` declares them, `running` fills them in, `text` lays them out."""
