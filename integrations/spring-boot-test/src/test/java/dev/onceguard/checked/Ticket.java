package dev.onceguard.checked;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;

@Entity
class Ticket {

    @Id
    @GeneratedValue
    Long id;

    String holder;
}
