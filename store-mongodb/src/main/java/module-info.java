/** Keeps idempotency records in MongoDB. */
module dev.onceguard.mongodb {
    requires transitive dev.onceguard;
    requires transitive org.mongodb.driver.sync.client;
    requires org.mongodb.bson;
    requires org.mongodb.driver.core;
    requires static org.jspecify;

    exports dev.onceguard.mongodb;
}
