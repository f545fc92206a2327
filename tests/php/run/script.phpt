--TEST--
A script gets its arguments and the standard streams, and gives its exit status
--ARGS--
one "two words"
--FILE--
#!/usr/bin/env troupe
<?php
echo $argc, ' ', json_encode(array_slice($argv, 1)), ' ', PHP_SAPI, "\n";
fwrite(STDOUT, json_encode([fread(STDIN, 1), oxphp_is_worker(), oxphp_request_id()]));
exit(7);
--EXPECT--
3 ["one","two words"] cli
["",false,""]
--EXIT--
7
