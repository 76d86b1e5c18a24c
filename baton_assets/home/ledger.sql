-- Every key is a pseudonym. Real names stand only in `devices` and `routes`, and leave with their rows.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A device, or a person's name. Those of one person share a contributor_id, the least of their device_ids.
CREATE TABLE devices (device_id TEXT PRIMARY KEY, name TEXT NOT NULL, contributor_id TEXT NOT NULL);
CREATE INDEX devices_by_contributor ON devices (contributor_id);

CREATE TABLE consents (
    device_id TEXT NOT NULL REFERENCES devices ON DELETE CASCADE,
    basis TEXT NOT NULL,
    given_on TEXT NOT NULL,
    PRIMARY KEY (device_id, basis)
);

CREATE TABLE routes (
    route_id TEXT PRIMARY KEY,
    device_id TEXT NOT NULL REFERENCES devices,
    name TEXT NOT NULL,
    sort_key TEXT NOT NULL,
    source_path TEXT NOT NULL,
    source_digest TEXT NOT NULL,
    decoded_from TEXT,   -- the source and decoder that gave `revision`
    revision TEXT,
    failure TEXT,        -- why the newest source can't be read
    faults TEXT,         -- why the quality filter rejects it; '' if it passes
    duration_s REAL,
    vehicle_rows INTEGER,
    vehicle_model TEXT,
    notes TEXT,
    events_file TEXT,
    actions_file TEXT,
    duplicate_of TEXT,
    settled TEXT         -- what it was last processed from and shown in Dagster with
);
CREATE INDEX routes_by_device ON routes (device_id);

-- first_file and shape find a route again whose name comes from where it lies.
CREATE TABLE sources (
    route_id TEXT PRIMARY KEY REFERENCES routes ON DELETE CASCADE,
    source TEXT NOT NULL,
    first_file TEXT NOT NULL,
    shape TEXT NOT NULL
);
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

-- A version is published once its folder is in versions/. Until then its row is a plan.
CREATE TABLE versions (
    name TEXT PRIMARY KEY,
    family TEXT NOT NULL,  -- the version that a patch corrects; else its own name
    patch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parent TEXT,
    recipe TEXT NOT NULL,
    reason TEXT            -- why a patch was made; for patch 0, that it was adopted from the authors' tables
);

CREATE TABLE members (
    version TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    revision TEXT NOT NULL,
    corrections TEXT NOT NULL,
    PRIMARY KEY (version, route_id)
);
CREATE INDEX members_by_route ON members (route_id);

CREATE TABLE corrections (
    patch TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    route_id TEXT NOT NULL REFERENCES routes ON DELETE CASCADE,
    correction TEXT NOT NULL
);

-- Pseudonyms of withdrawn devices, routes and drives' marks.
CREATE TABLE barred (pseudonym TEXT PRIMARY KEY);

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
    routes TEXT,  -- the pseudonyms that it holds, as JSON; null stands for all of the version's
    made_on TEXT NOT NULL
);

CREATE VIEW route_states AS
SELECT routes.*, devices.contributor_id, EXISTS (
    SELECT 1 FROM devices AS own JOIN consents USING (device_id) WHERE own.contributor_id = devices.contributor_id
) AS consented
FROM routes JOIN devices USING (device_id);

-- The corpus as users see it: a second copy of a drive is not a route.
CREATE VIEW corpus AS
SELECT *,
    CASE
        WHEN NOT consented THEN 'held'
        WHEN failure IS NOT NULL THEN 'failed'
        WHEN faults IS NULL THEN 'held'
        WHEN faults != '' THEN 'rejected'
        ELSE 'accepted'
    END AS status,
    CASE
        WHEN NOT consented THEN 'no consent is recorded for its contributor'
        ELSE coalesce(failure, nullif(coalesce(faults, 'not decoded yet: run `baton ingest`'), ''))
    END AS reason
FROM route_states WHERE duplicate_of IS NULL;
