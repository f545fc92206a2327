<?php

return ['default' => 'php', 'channels' => ['php' => ['driver' => 'errorlog']]];
