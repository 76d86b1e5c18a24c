-- Every key is a pseudonym. Real names stand only in `devices` and `routes`, and leave with their rows.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Whatever can own a route. Those of one person share a contributor_id, which is one of their device_ids.
CREATE TABLE devices (
    device_id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    contributor_id TEXT NOT NULL,
    kind TEXT NOT NULL DEFAULT 'person',  -- device, person, label (driver_1 of one delivery), or folder (format 1 only)
    apart INTEGER NOT NULL DEFAULT 0      -- someone untied it, so only someone may tie it again
);
CREATE INDEX devices_by_contributor ON devices (contributor_id);
CREATE INDEX devices_by_name ON devices (name);

CREATE TABLE consents (
    device_id TEXT NOT NULL REFERENCES devices ON DELETE CASCADE,
    basis TEXT NOT NULL,
    given_on TEXT NOT NULL,
    PRIMARY KEY (device_id, basis)
);

CREATE TABLE refusals (device_id TEXT PRIMARY KEY REFERENCES devices ON DELETE CASCADE, given_on TEXT NOT NULL);

CREATE TABLE routes (
    route_id TEXT PRIMARY KEY,
    device_id TEXT REFERENCES devices,  -- its owner; null until someone is named
    name TEXT NOT NULL,
    sort_key TEXT NOT NULL,
    source_path TEXT NOT NULL,
    source_digest TEXT NOT NULL,
    decoded_from TEXT,   -- the source and decoder that gave `decoding`
    decoding TEXT,
    failure TEXT,        -- why the newest source can't be read
    faults TEXT,         -- why the quality filter rejects it; '' if it passes
    duration_s REAL,
    vehicle_rows INTEGER,
    vehicle_model TEXT,
    notes TEXT,
    events_file TEXT,
    actions_file TEXT,
    duplicate_of TEXT,
    settled TEXT,        -- what it was last processed from and shown in Dagster with
    label_id TEXT REFERENCES devices ON DELETE SET NULL,  -- the label that it was delivered under
    ingested_at TEXT,    -- null for a route that format 1 took in
    attempts INTEGER NOT NULL DEFAULT 0  -- failures in a row that may have been this machine's
);
CREATE INDEX routes_by_device ON routes (device_id);

-- Where a route's files lie. The other columns find it again if no device id and route name do.
CREATE TABLE sources (
    route_id TEXT PRIMARY KEY REFERENCES routes ON DELETE CASCADE,
    source TEXT NOT NULL,
    first_file TEXT NOT NULL,  -- its first signal file; '' once another route's file lies there
    shape TEXT NOT NULL,       -- a digest of its files' sizes and times
    identity TEXT,             -- the id that it would get if it were new; null until format 2 has met its files
    content_bytes INTEGER      -- how much of the first file that id was made from; null if from its names
);
CREATE INDEX sources_by_identity ON sources (identity);
CREATE INDEX sources_by_file ON sources (first_file);
CREATE INDEX sources_by_shape ON sources (shape);

-- Further copies of a route's files, which are not read. A withdrawal's receipt lists them too.
CREATE TABLE spare_files (
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    path TEXT NOT NULL,
    PRIMARY KEY (route_id, path)
);

CREATE TABLE marks (
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    mark TEXT NOT NULL,
    PRIMARY KEY (route_id, mark)
);
CREATE INDEX marks_by_mark ON marks (mark);

-- The spans that a route leaves to a better recording of the same drive, on its own recorded clock.
CREATE TABLE overlaps (
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL
);
CREATE INDEX overlaps_by_route ON overlaps (route_id);

-- A version is published once its folder is in versions/. Until then its row is a plan.
CREATE TABLE versions (
    name TEXT PRIMARY KEY,
    family TEXT NOT NULL,  -- the version that a patch corrects; else its own name
    patch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parent TEXT,
    recipe TEXT NOT NULL,
    reason TEXT,           -- why a patch was made; for patch 0, that it was adopted from the authors' tables
    request TEXT           -- what its freeze asked for
);

CREATE TABLE members (
    version TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    decoding TEXT NOT NULL,
    corrections TEXT NOT NULL,
    PRIMARY KEY (version, route_id)
);
CREATE INDEX members_by_route ON members (route_id);

CREATE TABLE corrections (
    patch TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    correction TEXT NOT NULL
);

-- Pseudonyms of withdrawn devices, routes and drives' marks, and of each no. A new consent lifts a person's bar, and
-- the counts tell a notice of an earlier withdrawal from one of a later.
CREATE TABLE barred (
    pseudonym TEXT PRIMARY KEY,
    times INTEGER NOT NULL DEFAULT 1,
    lifted INTEGER NOT NULL DEFAULT 0
);

-- The revision that each version has after the withdrawals so far. A folder with a lower one has missed an erasure.
CREATE TABLE revisions (version TEXT PRIMARY KEY, revision INTEGER NOT NULL);

-- Withdrawals that have begun and not ended.
CREATE TABLE withdrawals (id INTEGER PRIMARY KEY, devices TEXT NOT NULL, routes TEXT NOT NULL);

-- Versions that a withdrawal changed, each with the runs that it deleted, until those are trained again.
CREATE TABLE rebuilds (version TEXT PRIMARY KEY, specs TEXT NOT NULL, reported INTEGER NOT NULL DEFAULT 0);

CREATE TABLE releases (
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    revision INTEGER NOT NULL,
    tier TEXT NOT NULL,
    recipient TEXT,
    purpose TEXT,
    identity_check TEXT,
    sign_off TEXT,
    routes TEXT,  -- the pseudonyms that it holds, as JSON
    made_on TEXT NOT NULL
);
