<?xml version="1.0"?>
<a><?= 1 + 1 ?><? echo 'short' ?></a>
