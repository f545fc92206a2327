# WordPress, MediaWiki and a Laravel application in one daemon, over HTTPS. Copy it, put in your
# names and paths, and try it with `troupe check --config FILE`. See docs/sites.md.

state_dir: /var/lib/troupe

# The top level gives each site its defaults.
http:
  listen: [http://0.0.0.0:80, https://0.0.0.0:443]
  # This accepts the terms of Let's Encrypt. A site with a tls_cert and a tls_key uses those instead.
  acme: true
  access_log: error

acme:
  email: admin@example.com

php:
  workers: 8
  ini:
    memory_limit: 256M
    upload_max_filesize: 60M
    post_max_size: 64M
    # All sites share one OPcache.
    opcache.memory_consumption: 256
    opcache.max_accelerated_files: 30000

sites:
  # A network of WordPress sites in subfolders, such as /news/. One site alone needs no rules.
  - name: blog
    hosts: [example.com, www.example.com]
    http:
      document_root: /var/www/wordpress
      deny_paths: [/wp-config.php]
      deny_scripts: [/wp-content/uploads]
    rules:
      - {host: www.example.com, redirect: "https://example.com$path", status: 301}
      # Each subfolder is served from the one set of files.
      - {path: /*/wp-admin, redirect: $path/, status: 301}
      - {regex: '^/[\w-]+(/wp-(?:admin|content|includes)/.*)$', exists: false, rewrite: $1}
      - {regex: '^/[\w-]+(/[\w-]+\.php)$', exists: false, rewrite: $1}

  # Debian's mediawiki package. For short URLs, put these in LocalSettings.php:
  #   $wgScriptPath = '';
  #   $wgArticlePath = '/wiki/$1';
  - name: wiki
    hosts: [wiki.example.com]
    http:
      document_root: /usr/share/mediawiki
      # The package keeps uploads and added extensions there.
      symlink_allow_paths: [/var/lib/mediawiki]
      # To use the web installer, leave /mw-config out until it is done.
      deny_paths:
        - /LocalSettings.php
        - /cache
        - /composer.json
        - /config
        - /images/deleted
        - /images/temp
        - /includes
        - /languages
        - /maintenance
        - /mw-config
        - /vendor
      deny_scripts: [/autoload.php, /extensions, /extensions-core, /images, /resources, /skins]
    php:
      environment:
        MW_CONFIG_FILE: /etc/mediawiki/LocalSettings.php
    rules:
      # A title may look like a file's name, as /wiki/.htaccess does.
      - {path: /wiki/**, rewrite: /index.php}
      - {path: /images/**, headers: {X-Content-Type-Options: nosniff}}

  # Laravel boots once on each worker. docs/frameworks.md has worker.php.
  - name: app
    hosts: [app.example.com]
    http:
      document_root: /var/www/app/public
    php:
      entry: worker.php
      worker_mode: true
      workers: 4
      environment:
        APP_ENV: production
