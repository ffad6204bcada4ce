<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.onceguard</groupId>
    <artifactId>onceguard-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>onceguard-json</artifactId>
  <name>Onceguard JSON</name>
  <description>Result codecs and a JSON fingerprint, over Jackson 2 or Jackson 3.</description>

  <properties>
    <!-- The optimising compiler hashes the tests' largest documents several times faster. -->
    <argLine>-XX:+UseSerialGC</argLine>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.onceguard</groupId>
      <artifactId>onceguard-core</artifactId>
    </dependency>
    <!-- Before Jackson 2, so that the annotations, which both share, come in the newer version. -->
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.datatype</groupId>
      <artifactId>jackson-datatype-jsr310</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.onceguard</groupId>
      <artifactId>onceguard-store-cache</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
