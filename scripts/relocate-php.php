<?php

// Rewrites the prefix that PHP was built for, in every file of a copy of it.
//
//   php relocate-php.php COPY OLD_PREFIX NEW_PREFIX

declare(strict_types=1);

[, $copy, $old, $new] = $argv;

// In a compiled file a string must keep its length, and more slashes do not change a path.
$fits = strlen($new) <= strlen($old);
$padded = str_pad($fits ? $new : '/nonexistent', strlen($old), '/', STR_PAD_LEFT);
if (!$fits) {
    fwrite(STDERR, "$new is too long for PHP's compiled-in paths, so PHP_BINDIR and the like will lead"
        . " nowhere, and the php command needs -d extension_dir=. The daemon finds its extensions.\n");
}

$files = new RecursiveDirectoryIterator($copy, FilesystemIterator::SKIP_DOTS);
foreach (new RecursiveIteratorIterator($files) as $path => $file) {
    $bytes = file_get_contents($path);
    $moved = str_replace($old, str_starts_with($bytes, "\x7fELF") ? $padded : $new, $bytes);
    if ($moved !== $bytes && file_put_contents($path, $moved) === false) {
        exit(1);
    }
}
