/** The tests that every HTTP entry point passes over a socket. Its own test extends {@code HttpContract}. */
package dev.onceguard.httpcontract;
