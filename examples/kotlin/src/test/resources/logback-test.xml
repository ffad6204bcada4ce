<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger{0} %message%n%exception{3}</pattern>
    </encoder>
  </appender>
  <logger name="kafka" level="off"/>
  <logger name="org.apache.kafka" level="off"/>
  <root level="warn">
    <appender-ref ref="out"/>
  </root>
</configuration>
