<?php

return get_defined_vars();
