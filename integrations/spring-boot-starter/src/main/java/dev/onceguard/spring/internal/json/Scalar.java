package dev.onceguard.spring.internal.json;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Base64;
import java.util.Currency;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** A value type of the JDK, with a text that loses nothing of it. */
public record Scalar(Class<?> type, Function<Object, String> text, Function<String, ?> parser) {

    /** A subclass comes before its superclass. */
    private static final List<Scalar> ALL = List.of(
            of(CharSequence.class, text -> text),
            of(Boolean.class, Boolean::valueOf),
            of(Character.class, text -> text.charAt(0)),
            of(Byte.class, Byte::valueOf),
            of(Short.class, Short::valueOf),
            of(Integer.class, Integer::valueOf),
            of(Long.class, Long::valueOf),
            of(Float.class, Float::valueOf),
            of(Double.class, Double::valueOf),
            of(BigInteger.class, BigInteger::new),
            of(BigDecimal.class, BigDecimal::new),
            of(UUID.class, UUID::fromString),
            of(URI.class, URI::create),
            of(Currency.class, Currency::getInstance),
            of(Instant.class, Instant::parse),
            of(LocalDate.class, LocalDate::parse),
            of(LocalTime.class, LocalTime::parse),
            of(LocalDateTime.class, LocalDateTime::parse),
            of(OffsetTime.class, OffsetTime::parse),
            of(OffsetDateTime.class, OffsetDateTime::parse),
            of(ZonedDateTime.class, ZonedDateTime::parse),
            of(Year.class, Year::parse),
            of(YearMonth.class, YearMonth::parse),
            of(MonthDay.class, MonthDay::parse),
            of(Duration.class, Duration::parse),
            of(Period.class, Period::parse),
            of(ZoneId.class, ZoneId::of),
            of(Locale.class, Locale::toLanguageTag, Locale::forLanguageTag),
            of(Timestamp.class, time -> time.toInstant().toString(), text -> Timestamp.from(Instant.parse(text))),
            ofMillis(java.sql.Date.class, java.sql.Date::new),
            ofMillis(Time.class, Time::new),
            ofMillis(Date.class, Date::new),
            of(byte[].class, Base64.getEncoder()::encodeToString, Base64.getDecoder()::decode));

    private static final ClassValue<Optional<Scalar>> BY_CLASS = new ClassValue<>() {
        @Override
        protected Optional<Scalar> computeValue(Class<?> type) {
            return ALL.stream().filter(each -> each.type.isAssignableFrom(type)).findFirst();
        }
    };

    public static @Nullable Scalar of(Class<?> type) {
        return BY_CLASS.get(type).orElse(null);
    }

    public static @Nullable Scalar named(String name) {
        return ALL.stream().filter(each -> each.name().equals(name)).findFirst().orElse(null);
    }

    public String name() {
        return type.getName();
    }

    private static Scalar of(Class<?> type, Function<String, ?> parser) {
        return new Scalar(type, Object::toString, parser);
    }

    private static <T> Scalar of(Class<T> type, Function<T, String> text, Function<String, T> parser) {
        return new Scalar(type, value -> text.apply(type.cast(value)), parser);
    }

    @SuppressWarnings("JavaUtilDate") // The application chose it.
    private static <T extends Date> Scalar ofMillis(Class<T> type, LongFunction<T> maker) {
        return of(type, date -> Long.toString(date.getTime()), text -> maker.apply(Long.parseLong(text)));
    }
}
