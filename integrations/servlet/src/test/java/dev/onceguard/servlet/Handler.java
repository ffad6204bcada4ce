package dev.onceguard.servlet;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

/** The application's servlet. */
interface Handler {
    void handle(HttpServletRequest request, HttpServletResponse response) throws Exception;
}
