open module consumer {
    requires dev.onceguard.cache;
    requires dev.onceguard.http;
    requires dev.onceguard.jdbc;
    requires dev.onceguard.json;
    requires tools.jackson.databind;
}
