<?php

/** @generate-class-entries */

namespace OxPHP\Http {
    interface UploadedFileInterface
    {
        /** What the client says. Do not use it as a path. */
        public function name(): string;

        public function clientType(): string;

        /** The media type, judged from the content. */
        public function type(): string;

        public function size(): int;

        public function tmpPath(): string;

        /** An `UPLOAD_ERR_*` constant. */
        public function error(): int;

        public function isValid(): bool;

        /** As `move_uploaded_file()`. */
        public function moveTo(string $path): bool;
    }

    /**
     * One file of a multipart body. Unless it is moved, it is deleted when the request ends.
     *
     * @strict-properties
     * @not-serializable
     */
    final class UploadedFile implements UploadedFileInterface
    {
        private string $name;
        private string $clientType;
        private int $size;
        private string $tmpPath;
        private int $error;
        private string $location;

        private function __construct()
        {
        }

        public function name(): string
        {
        }

        public function clientType(): string
        {
        }

        public function type(): string
        {
        }

        public function size(): int
        {
        }

        public function tmpPath(): string
        {
        }

        public function error(): int
        {
        }

        public function isValid(): bool
        {
        }

        public function moveTo(string $path): bool
        {
        }
    }
}
