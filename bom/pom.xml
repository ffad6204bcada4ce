<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent, whose versions of other libraries would be imported too. -->
  <groupId>dev.onceguard</groupId>
  <artifactId>onceguard-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <name>Onceguard BOM</name>
  <description>The versions of Onceguard's modules.</description>

  <licenses>
    <license>
      <name>MIT</name>
      <url>https://opensource.org/license/mit</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-store-jdbc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-store-cache</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-store-redis</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-json</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-http</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-servlet</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-messaging</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-outbox</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.onceguard</groupId>
        <artifactId>onceguard-spring-boot-test</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <!-- So that mvn spotless:apply finds the plugin in every module. -->
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
