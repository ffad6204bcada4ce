package dev.onceguard.spring;

/** The same with JPA's transactions, and with the second pool that open-in-view brings. */
class EffectsOnJpaTest extends EffectsTest {

    @Override
    boolean jpa() {
        return true;
    }
}
