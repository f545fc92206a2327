<?php

echo 'About us';
