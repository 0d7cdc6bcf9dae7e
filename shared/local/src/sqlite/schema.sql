-- Times are milliseconds since the Unix epoch. Each payload is its row's last column, so that
-- reading the others does not walk its pages.

CREATE TABLE state (
    space      TEXT NOT NULL,
    name       TEXT NOT NULL,
    token      TEXT NOT NULL,
    expires_ms INTEGER,
    value      TEXT NOT NULL,
    PRIMARY KEY (space, name)
) STRICT;
CREATE INDEX state_expiry ON state (expires_ms) WHERE expires_ms IS NOT NULL;

CREATE TABLE outbox (
    partition  TEXT NOT NULL,
    position   TEXT NOT NULL,
    id         TEXT NOT NULL,
    rank       TEXT,
    revision   INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    progress   TEXT NOT NULL,
    payload    TEXT NOT NULL,
    PRIMARY KEY (partition, position)
) STRICT;

CREATE TABLE fences (
    partition  TEXT PRIMARY KEY,
    mark       INTEGER NOT NULL,
    owner      TEXT NOT NULL,
    claimed_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE markers (
    id         TEXT PRIMARY KEY,
    rank       TEXT,
    expires_ms INTEGER
) STRICT;
CREATE INDEX markers_expiry ON markers (expires_ms) WHERE expires_ms IS NOT NULL;

CREATE TABLE dead_letters (
    route      TEXT NOT NULL,
    id         TEXT NOT NULL,
    token      TEXT NOT NULL,
    redrives   INTEGER NOT NULL,
    expires_ms INTEGER,
    failure    TEXT NOT NULL,
    payload    TEXT NOT NULL,
    PRIMARY KEY (route, id)
) STRICT;
CREATE INDEX dead_letters_expiry ON dead_letters (expires_ms) WHERE expires_ms IS NOT NULL;
