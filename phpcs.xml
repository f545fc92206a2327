<?xml version="1.0"?>
<ruleset name="Troupe">
  <rule ref="PSR12"/>

  <!-- A stub declares a whole API in one file, and nothing autoloads it. -->
  <rule ref="PSR1.Classes.ClassDeclaration.MultipleClasses">
    <exclude-pattern>*.stub.php</exclude-pattern>
  </rule>

  <!-- Debian's phpcs takes `readonly class` for a statement. -->
  <rule ref="PSR1.Files.SideEffects">
    <exclude-pattern>library/Services/*Policy.php</exclude-pattern>
    <exclude-pattern>library/WebSocket/Frame.php</exclude-pattern>
  </rule>
  <rule ref="PSR12.Files.FileHeader">
    <exclude-pattern>library/Services/*Policy.php</exclude-pattern>
    <exclude-pattern>library/WebSocket/Frame.php</exclude-pattern>
  </rule>
</ruleset>
