<?php

answer($_SERVER);
