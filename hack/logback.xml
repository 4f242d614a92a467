<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%date %-5level %logger{0}: %message%n</pattern>
    </encoder>
  </appender>
  <root level="${log.level:-INFO}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
