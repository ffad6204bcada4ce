package dev.onceguard.json;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.ResultCodec;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.BasicPolymorphicTypeValidator;
import tools.jackson.databind.module.SimpleModule;

class Jackson3CodecTest extends CodecContract {

    private final ObjectMapper mapper = JsonMapper.builder()
            .addModule(new SimpleModule().addAbstractTypeMapping(Priced.class, Order.class))
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .enable(SerializationFeature.WRAP_ROOT_VALUE, SerializationFeature.INDENT_OUTPUT)
            .enable(DeserializationFeature.UNWRAP_ROOT_VALUE, DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    @Override
    <T> ResultCodec<T> codec(Type type) {
        return Jackson3Codec.of(mapper, type);
    }

    @Override
    ResultCodec<List<Order>> orders() {
        return Jackson3Codec.of(mapper, new TypeReference<List<Order>>() {});
    }

    @Test
    void treeKeepsTheScaleOfAnAmount() throws Exception {
        JsonNode tree = mapper.createObjectNode().put("amount", new BigDecimal("10.50"));
        assertThat(roundTrip(Jackson3Codec.of(mapper, JsonNode.class), tree).toString())
                .isEqualTo("{\"amount\":10.50}");
    }

    @Test
    void defaultTypingRestoresAValueDeclaredAsObject() throws Exception {
        ObjectMapper typing = JsonMapper.builder()
                .activateDefaultTyping(BasicPolymorphicTypeValidator.builder()
                        .allowIfSubType(Line.class)
                        .allowIfSubType(ArrayList.class)
                        .build())
                .build();
        ResultCodec<Object> codec = Jackson3Codec.of(typing, Object.class);
        for (Object value : List.of(new Line(1), new ArrayList<>(List.of(new Line(2))), "text")) {
            assertThat(roundTrip(codec, value)).isEqualTo(value);
        }
        assertThat(roundTrip(Jackson3Codec.of(typing, Line.class), new Line(3))).isEqualTo(new Line(3));
    }
}
