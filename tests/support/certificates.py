"""A private certificate authority, and TLS for the test servers on loopback."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self, folder):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file, server_file = folder / "ca.pem", folder / "server.pem"
        signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.file.write_bytes(
            self._issue("CA", self._key, x509.BasicConstraints(True, None), signs_certificates)
        )
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        server_file.write_bytes(
            self._issue("server", key, names)
            + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(server_file)

    def secure(self, server):
        """Call it before the server runs."""
        server.socket = self._context.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")
        return server

    def _issue(self, name, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("CA", name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
