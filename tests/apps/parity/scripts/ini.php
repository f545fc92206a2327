<?php

answer(ini_get_all(null, false));
