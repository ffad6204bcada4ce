<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.onceguard</groupId>
    <artifactId>onceguard-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>onceguard-store-lettuce</artifactId>
  <name>Onceguard Lettuce store</name>
  <description>Keeps idempotency records in Redis or Valkey, through Lettuce.</description>

  <dependencies>
    <dependency>
      <groupId>dev.onceguard</groupId>
      <artifactId>onceguard-redis-scripts</artifactId>
    </dependency>
    <dependency>
      <groupId>io.lettuce</groupId>
      <artifactId>lettuce-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.onceguard</groupId>
      <artifactId>onceguard-test-servers</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Runs the tests again on the oldest and the newest Lettuce that Spring Boot manages, each with its own Netty. -->
    <profile>
      <id>other-versions</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <executions>
              <execution>
                <id>lettuce-6.6</id>
                <goals>
                  <goal>test</goal>
                </goals>
                <configuration>
                  <test>ConnectionsTest</test>
                  <reportNameSuffix>6.6</reportNameSuffix>
                  <classpathDependencyExcludes>io.lettuce:*,io.netty:*,io.projectreactor:*</classpathDependencyExcludes>
                  <additionalClasspathDependencies>
                    <dependency>
                      <groupId>io.lettuce</groupId>
                      <artifactId>lettuce-core</artifactId>
                      <version>6.6.0.RELEASE</version>
                    </dependency>
                  </additionalClasspathDependencies>
                </configuration>
              </execution>
              <execution>
                <id>lettuce-7.8</id>
                <goals>
                  <goal>test</goal>
                </goals>
                <configuration>
                  <test>ConnectionsTest</test>
                  <reportNameSuffix>7.8</reportNameSuffix>
                  <classpathDependencyExcludes>io.lettuce:*,io.netty:*,io.projectreactor:*</classpathDependencyExcludes>
                  <additionalClasspathDependencies>
                    <dependency>
                      <groupId>io.lettuce</groupId>
                      <artifactId>lettuce-core</artifactId>
                      <version>7.8.0.RELEASE</version>
                    </dependency>
                  </additionalClasspathDependencies>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
