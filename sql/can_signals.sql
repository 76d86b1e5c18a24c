-- One row for each decoded CAN value. The file keeps a message's frames together as lists; this spreads them out.
SELECT route_id, time_s, bus, message, signal, value
FROM (
    SELECT route_id, unnest(times) AS time_s, bus, message, signal, unnest(series) AS value
    FROM (
        SELECT route_id, times, bus, message, unnest(signals) AS signal, unnest("values") AS series
        FROM route_files('can')
    )
)
WHERE NOT isnan(value)
