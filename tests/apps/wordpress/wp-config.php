<?php

define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . file_get_contents(__DIR__ . '/../database-socket'));
define('DB_CHARSET', 'utf8mb4');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('WP_DEFAULT_THEME', 'twentytwentythree');
$table_prefix = 'wp_';

// No mail, and no HTTP request, not even to itself.
$wp_filter['pre_wp_mail'][10][] = ['function' => fn () => true, 'accepted_args' => 0];
$wp_filter['pre_http_request'][10][] = ['function' => fn () => new WP_Error('off', 'off'), 'accepted_args' => 0];

defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
