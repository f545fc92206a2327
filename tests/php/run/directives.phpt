--TEST--
A directive from the settings is text, unless it is a switch or made of error levels
--INI--
error_reporting=E_ALL & ~E_NOTICE
user_agent=a "b"; ${HOME} \ PHP_OS
allow_url_fopen=Off
from=E_mail
--FILE--
<?php
var_dump(error_reporting() === (E_ALL & ~E_NOTICE), ini_get('user_agent'), ini_get('allow_url_fopen'), ini_get('from'));
--EXPECT--
bool(true)
string(23) "a "b"; ${HOME} \ PHP_OS"
string(0) ""
string(6) "E_mail"
