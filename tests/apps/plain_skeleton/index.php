<?php

echo "Welcome to Playbill on PHP\n";
