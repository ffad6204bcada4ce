open module consumer {
    requires dev.onceguard.cache;
    requires dev.onceguard.jdbc;
    requires dev.onceguard.json;
    requires tools.jackson.databind;
}
