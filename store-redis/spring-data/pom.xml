<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.onceguard</groupId>
    <artifactId>onceguard-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>onceguard-store-spring-data-redis</artifactId>
  <name>Onceguard Spring Data Redis store</name>
  <description>Keeps idempotency records in Redis or Valkey, through Spring Data Redis.</description>

  <dependencies>
    <dependency>
      <groupId>dev.onceguard</groupId>
      <artifactId>onceguard-redis-scripts</artifactId>
    </dependency>
  </dependencies>
</project>
