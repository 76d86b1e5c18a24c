-- Format 1 to 2. Foreign keys are off meanwhile, so that `routes` can be made anew without losing what refers to it.

DROP VIEW corpus;
DROP VIEW route_states;

ALTER TABLE devices ADD kind TEXT NOT NULL DEFAULT 'person';
ALTER TABLE devices ADD apart INTEGER NOT NULL DEFAULT 0;
UPDATE devices SET kind = CASE
    WHEN length(name) = 16 AND name NOT GLOB '*[^0-9a-f]*' THEN 'device'
    WHEN name GLOB 'driver_[0-9]*' THEN 'label'
    WHEN name GLOB '/*' OR name GLOB 'inbox/*' THEN 'folder'
    WHEN name IN (SELECT json_extract(source, '$.device') FROM sources) THEN 'folder'
    ELSE 'person'
END;

CREATE TABLE refusals (device_id TEXT PRIMARY KEY REFERENCES devices ON DELETE CASCADE, given_on TEXT NOT NULL);

CREATE TABLE new_routes (
    route_id TEXT PRIMARY KEY,
    device_id TEXT REFERENCES devices,
    name TEXT NOT NULL,
    sort_key TEXT NOT NULL,
    source_path TEXT NOT NULL,
    source_digest TEXT NOT NULL,
    decoded_from TEXT,
    decoding TEXT,
    failure TEXT,
    faults TEXT,
    duration_s REAL,
    vehicle_rows INTEGER,
    vehicle_model TEXT,
    notes TEXT,
    events_file TEXT,
    actions_file TEXT,
    duplicate_of TEXT,
    settled TEXT,
    label_id TEXT REFERENCES devices ON DELETE SET NULL,
    ingested_at TEXT,
    attempts INTEGER NOT NULL DEFAULT 0
);
INSERT INTO new_routes
SELECT routes.*, iif(kind = 'label', device_id, NULL), NULL, 0 FROM routes JOIN devices USING (device_id)
ORDER BY routes.rowid;
DROP TABLE routes;
ALTER TABLE new_routes RENAME TO routes;
CREATE INDEX routes_by_device ON routes (device_id);

ALTER TABLE sources ADD identity TEXT;
ALTER TABLE sources ADD content_bytes INTEGER;
CREATE INDEX sources_by_identity ON sources (identity);
CREATE INDEX marks_by_mark ON marks (mark);
CREATE INDEX devices_by_name ON devices (name);

CREATE TABLE overlaps (
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL
);
CREATE INDEX overlaps_by_route ON overlaps (route_id);

ALTER TABLE versions ADD request TEXT;
ALTER TABLE members RENAME revision TO decoding;

ALTER TABLE barred ADD times INTEGER NOT NULL DEFAULT 1;
ALTER TABLE barred ADD lifted INTEGER NOT NULL DEFAULT 0;

CREATE TABLE revisions (version TEXT PRIMARY KEY, revision INTEGER NOT NULL);

INSERT INTO settings VALUES ('first_format', '1');
