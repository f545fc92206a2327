<?php

return [App\Provider::class];
