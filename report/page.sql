-- What a run's page shows, as the JSON that page/run/records.ts describes. Series are whole numbers, which
-- are several times faster to print: nanoseconds, and ten-thousandths.
SELECT json_object(
  'run', json((SELECT json_object(
    'name', name, 'seed', CAST(seed AS TEXT), 'status', status, 'reason', reason, 'culprit', culprit,
    'lastWords', last_words, 'end', virtual_seconds, 'wall', wall_seconds, 'fingerprint', fingerprint,
    'repeatable', repeatable, 'version', version, 'cpu', cpu_model, 'network', network_model,
    'processes', processes, 'connections', connections, 'joules', energy_joules, 'cost', cost) FROM run)),
  'notes', json((SELECT json_group_array(json_object('kind', kind, 'text', text)) FROM notes)),
  'metrics', json((SELECT json_group_array(json_object('name', name, 'value', value, 'unit', unit)) FROM metrics)),
  'programs', json((SELECT json_group_array(json_object('path', path, 'hash', hash)) FROM programs)),
  'workers', json((SELECT json_group_array(json_object(
    'machine', machine, 'processor', processor, 'kernel', kernel, 'flopRate', flop_rate, 'wall', wall_seconds,
    'own', own_cpu_seconds, 'guests', guest_cpu_seconds, 'wait', wait_seconds, 'memory', peak_memory_bytes,
    'events', events)) FROM workers)),
  'nodes', json((SELECT json_group_array(json_object(
    'name', name, 'kind', kind, 'site', site, 'cores', cores, 'joules', energy_joules, 'cost', cost,
    'use', json((SELECT json_group_array(json_array(
        CAST(start * 1e9 + 0.5 AS INT), CAST(end * 1e9 + 0.5 AS INT),
        CAST(busy_cores * 1e4 + 0.5 AS INT), CAST(run_queue * 1e4 + 0.5 AS INT)))
      FROM host_series WHERE host = name)))) FROM nodes)),
  'links', json((SELECT json_group_array(json_object(
    'name', name, 'kind', kind, 'a', a, 'b', b, 'bandwidth', bandwidth, 'latency', latency,
    'backBandwidth', back_bandwidth, 'backLatency', back_latency, 'queue', links.queue_bytes, 'up', up,
    'joules', energy_joules, 'cost', cost,
    'forth', json((SELECT json_group_array(json_array(
        CAST(start * 1e9 + 0.5 AS INT), CAST(end * 1e9 + 0.5 AS INT),
        CAST(use * 1e4 + 0.5 AS INT), CAST(bits_per_second * 1e4 + 0.5 AS INT),
        CAST(s.queue_bytes * 1e4 + 0.5 AS INT), CAST(drops * 1e4 + 0.5 AS INT)))
      FROM link_series s WHERE link = name AND sender = a)),
    'back', json((SELECT json_group_array(json_array(
        CAST(start * 1e9 + 0.5 AS INT), CAST(end * 1e9 + 0.5 AS INT),
        CAST(use * 1e4 + 0.5 AS INT), CAST(bits_per_second * 1e4 + 0.5 AS INT),
        CAST(s.queue_bytes * 1e4 + 0.5 AS INT), CAST(drops * 1e4 + 0.5 AS INT)))
      FROM link_series s WHERE link = name AND sender = b)))) FROM links)),
  'disks', json((SELECT json_group_array(json_object(
    'host', host, 'mount', mount,
    'use', json((SELECT json_group_array(json_array(
        CAST(start * 1e9 + 0.5 AS INT), CAST(end * 1e9 + 0.5 AS INT),
        CAST(use * 1e4 + 0.5 AS INT), CAST(read_bytes_per_second * 1e4 + 0.5 AS INT),
        CAST(written_bytes_per_second * 1e4 + 0.5 AS INT), CAST(requests * 1e4 + 0.5 AS INT)))
      FROM disk_series s WHERE s.host = d.host AND s.mount = d.mount))))
    FROM (SELECT DISTINCT host, mount FROM disk_series) d)),
  'fileSystems', json((SELECT json_group_array(json_object(
    'host', server, 'name', filesystem,
    'use', json((SELECT json_group_array(json_array(
        CAST(start * 1e9 + 0.5 AS INT), CAST(end * 1e9 + 0.5 AS INT),
        CAST(use * 1e4 + 0.5 AS INT), CAST(read_bytes_per_second * 1e4 + 0.5 AS INT),
        CAST(written_bytes_per_second * 1e4 + 0.5 AS INT), CAST(requests * 1e4 + 0.5 AS INT)))
      FROM filesystem_series s WHERE s.server = f.server AND s.filesystem = f.filesystem))))
    FROM (SELECT DISTINCT filesystem, server FROM filesystem_series) f)),
  'events', json((SELECT json_group_array(json_object(
    'time', time, 'kind', kind, 'target', target, 'change', change, 'up', up)) FROM events)),
  'linkChanges', json((SELECT json_group_array(json_object(
    'link', link, 'time', time, 'bandwidth', bandwidth, 'latency', latency,
    'backBandwidth', back_bandwidth, 'backLatency', back_latency)) FROM link_changes)),
  'blocked', json((SELECT json_group_array(json_object(
    'place', place, 'reason', reason, 'protocol', protocol, 'source', source, 'destination', destination,
    'port', port, 'first', first, 'last', last, 'packets', packets))
    FROM (SELECT * FROM blocked ORDER BY first LIMIT 200))),
  'jobs', json((SELECT json_group_array(json_object(
    'id', id, 'name', name, 'kind', kind, 'provisions', provisions, 'host', host, 'start', jobs.start,
    'ready', ready, 'end', jobs.end, 'exit', exit, 'joules', energy_joules, 'cost', cost,
    'spent', json_array(computing_seconds, core_wait_seconds, disk_wait_seconds, network_wait_seconds),
    'activity', json((SELECT json_group_array(json_array(
        CAST(s.start * 1e9 + 0.5 AS INT), CAST(s.end * 1e9 + 0.5 AS INT),
        CAST(computing * 1e4 + 0.5 AS INT), CAST(core_wait * 1e4 + 0.5 AS INT),
        CAST(disk_wait * 1e4 + 0.5 AS INT), CAST(network_wait * 1e4 + 0.5 AS INT)))
      FROM job_series s WHERE job = id)))) FROM jobs)),
  'processes', json((SELECT json_group_array(json_object(
    'job', job, 'host', host, 'pid', pid, 'command', command, 'start', p.start, 'end', p.end, 'exit', exit,
    'spent', json_array(computing_seconds, core_wait_seconds, disk_wait_seconds, network_wait_seconds),
    'activity', json((SELECT json_group_array(json_array(
        CAST(s.start * 1e9 + 0.5 AS INT), CAST(s.end * 1e9 + 0.5 AS INT),
        CAST(computing * 1e4 + 0.5 AS INT), CAST(core_wait * 1e4 + 0.5 AS INT),
        CAST(disk_wait * 1e4 + 0.5 AS INT), CAST(network_wait * 1e4 + 0.5 AS INT)))
      FROM process_series s WHERE process = id))))
    FROM (SELECT * FROM processes ORDER BY ifnull(end, 1e99) - start DESC LIMIT 5000) p)),
  'connections', json((SELECT json_group_array(json_object(
    'job', job, 'outgoing', outgoing, 'host', host, 'port', port, 'peer', peer, 'peerPort', peer_port,
    'start', start, 'end', end, 'sent', bytes_sent, 'received', bytes_received, 'error', error))
    FROM connections WHERE host != peer))
);
