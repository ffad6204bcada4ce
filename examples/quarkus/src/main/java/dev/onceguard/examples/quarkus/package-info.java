/** A Quarkus service whose record commits with its order. */
package dev.onceguard.examples.quarkus;
