-- The action of each second of every decoded route, by the home's recipe.
SELECT * FROM route_files('actions')
