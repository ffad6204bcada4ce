package dev.onceguard.shop;

record Order(String id, String item, long cents, String charge) {}
