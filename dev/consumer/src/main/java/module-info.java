open module consumer {
    requires dev.onceguard.cache;
    requires dev.onceguard.http;
    requires dev.onceguard.jdbc;
    requires dev.onceguard.json;
    requires dev.onceguard.lettuce;
    requires tools.jackson.databind;
}
