package dev.onceguard.servlet;

/**
 * Why a request is refused. Nothing in it tells of the store, so all of it may go to the client.
 *
 * @param status the response's status
 * @param name what clients match on, such as {@code in-progress}
 * @param title the same for every problem of this name
 * @param detail what the client should do
 */
public record IdempotencyProblem(int status, String name, String title, String detail) {}
