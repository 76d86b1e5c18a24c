-- Made anew after every migration.

CREATE VIEW route_states AS
WITH answers AS (
    SELECT device_id, name, kind, contributor_id,
        EXISTS (SELECT 1 FROM devices JOIN consents USING (device_id) WHERE contributor_id = own.contributor_id) AS yes,
        EXISTS (SELECT 1 FROM devices JOIN refusals USING (device_id) WHERE contributor_id = own.contributor_id) AS no
    FROM devices AS own
), owned AS (
    SELECT routes.*, routes.rowid AS position, answers.name AS owner, kind AS owner_kind, contributor_id, no,
        (SELECT name FROM devices WHERE device_id = label_id) AS label,
        coalesce(yes AND NOT no, 0) AS consented,
        failure IS NOT NULL AND decoding IS NULL AS unreadable
    FROM routes LEFT JOIN answers USING (device_id)
)
SELECT *,
    CASE
        WHEN duplicate_of IS NOT NULL THEN 'copy'
        WHEN NOT consented AND NOT unreadable THEN 'held'
        WHEN failure IS NOT NULL THEN 'failed'
        WHEN faults IS NULL THEN 'held'
        WHEN faults != '' THEN 'rejected'
        ELSE 'accepted'
    END AS status,
    CASE
        WHEN duplicate_of IS NOT NULL THEN 'the same drive as ' || duplicate_of
        WHEN unreadable THEN failure
        WHEN device_id IS NULL THEN 'it names no device, and nobody has said whose it is'
        WHEN no THEN 'its contributor has said no'
        WHEN NOT consented THEN 'no consent is recorded for its contributor'
        ELSE coalesce(failure, nullif(coalesce(faults, 'not decoded yet: run `baton ingest`'), ''))
    END AS reason
FROM owned;

-- The corpus as users see it: a second copy of a drive is not a route.
CREATE VIEW corpus AS SELECT * FROM route_states WHERE duplicate_of IS NULL;
