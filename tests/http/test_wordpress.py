"""Debian's WordPress on MariaDB, in classic mode."""

import json
import struct
import zlib
from urllib.parse import urlsplit

from harness import apps


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\x20\x80\xc0" * side) * side))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def test_install_log_in_upload_and_publish(serve, mariadb, tmp_path):
    root = apps.copy_wordpress(tmp_path, mariadb)
    site = serve(settings={"http.document_root": str(root), "php.workers": 2}, ini=apps.INI)
    admin, visitor = apps.Browser(site.address), apps.Browser(site.address)
    apps.install_wordpress(admin)

    admin.get("/wp-login.php")
    assert admin.submit("/wp-login.php", apps.ADMIN).status == 302
    assert "Dashboard" in admin.get("/wp-admin/").text
    assert "wp-login.php" in visitor.get("/wp-admin/").headers["Location"]

    form = admin.get("/wp-admin/options-permalink.php").text
    nonce = form.split('name="_wpnonce" value="')[1].split('"')[0]
    pretty = {"_wpnonce": nonce, "selection": "/%postname%/", "permalink_structure": "/%postname%/"}
    admin.submit("/wp-admin/options-permalink.php", pretty)

    nonce = admin.get("/wp-admin/admin-ajax.php?action=rest-nonce").text
    image = admin.upload(f"/wp-json/wp/v2/media?_wpnonce={nonce}", "blue.png", png(400))
    assert image.status == 201, image.text
    sizes = json.loads(image.body)["media_details"]["sizes"]
    thumbnail = visitor.get(urlsplit(sizes["thumbnail"]["source_url"]).path)
    assert thumbnail.headers["Content-Type"] == "image/png"
    assert struct.unpack(">II", thumbnail.body[16:24]) == (150, 150)

    post = {"title": "Opening night", "content": "The house was full.", "status": "publish"}
    created = admin.submit(f"/wp-json/wp/v2/posts?_wpnonce={nonce}", post)
    assert json.loads(created.body)["link"] == "http://localhost/opening-night/"
    page = visitor.get("/opening-night/")
    assert page.status == 200 and "The house was full." in page.text
    assert visitor.get("/no-such-post/").status == 404
