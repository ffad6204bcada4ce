package dev.onceguard.checked;

interface Provider {

    String charge(String key);
}
