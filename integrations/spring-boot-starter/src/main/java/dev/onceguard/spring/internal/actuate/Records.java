package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Operations;
import dev.onceguard.spring.internal.names.Scopes;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds records without a scan, and the annotated method that each belongs to. */
record Records(IdempotencyGuard guard, Operations operations, Scopes scopes) {

    IdempotencyRecord byId(String id) {
        IdempotencyRecord found = guard.findById(id)
                .orElseThrow(
                        () -> new Refused(
                                Refused.NOT_FOUND,
                                "No record has this id. It has expired, was forgotten or rolled back, or is in another store."));
        if (Scopes.isBookkeeping(found.scope())) {
            throw new Refused(Refused.NOT_FOUND, "This id is that of Onceguard's own bookkeeping, and of no call.");
        }
        return found;
    }

    /** Also looks in the scopes that code usually gives by hand: the caller alone, and with a name. */
    List<IdempotencyRecord> byKey(String caller, IdempotencyKey key, List<String> names) {
        Set<IdempotencyScope> places = new LinkedHashSet<>();
        places.add(IdempotencyScope.of(caller));
        List<String> annotated = names();
        for (String name : names) {
            places.addAll(
                    annotated.contains(name)
                            ? scopes.allOf(caller, name, guard)
                            : List.of(IdempotencyScope.of(caller, name)));
        }
        return places.stream()
                .flatMap(scope -> guard.find(scope, key).stream())
                .filter(found -> !Scopes.isBookkeeping(found.scope()))
                .toList();
    }

    List<String> names() {
        return operations.all().stream()
                .map(method -> method.declaration.name)
                .distinct()
                .sorted()
                .toList();
    }

    Optional<GuardedMethod> methodOf(IdempotencyRecord record) {
        return scopes.nameIn(record.scope())
                .flatMap(name -> operations.all().stream()
                        .filter(method -> method.declaration.name.equals(name))
                        .findAny());
    }
}
