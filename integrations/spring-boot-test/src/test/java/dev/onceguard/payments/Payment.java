package dev.onceguard.payments;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;

@Entity
class Payment {

    @Id
    @GeneratedValue
    Long id;

    String charge;
}
