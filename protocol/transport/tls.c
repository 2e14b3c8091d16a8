#include "protocol/transport/tls.h"

#include "base/file.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define IDENTITY "nr-server"
#define SPACE " \t\r\n"

enum { KEY_BYTES = 32 };

struct nr_tls {
    SSL_CTX *context;
    BIO_METHOD *quiet_socket;
    bool is_server;
    unsigned char key[KEY_BYTES];
};

static int read_key(const char *path, unsigned char key[KEY_BYTES], nr_error *error)
{
    char text[256];
    struct stat file;
    int status = nr_read_text_file(path, text, sizeof text, error);
    if (status)
        return status;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & S_IRWXO))
        status = nr_fail(error, -EACCES, "%s is open to every user; run: chmod o-rwx %s", path, path);

    char *digits = text + strspn(text, SPACE), *end = digits + strcspn(digits, SPACE);
    bool alone = !end[strspn(end, SPACE)];
    *end = '\0';
    size_t length = 0;
    if (!status &&
        (!alone || !OPENSSL_hexstr2buf_ex(key, KEY_BYTES, &length, digits, '\0') || length != KEY_BYTES))
        status =
            nr_fail(error, -EINVAL, "%s does not hold a key of 64 hexadecimal digits; " NR_KEY_ADVICE, path);
    OPENSSL_cleanse(text, sizeof text);
    return status;
}

static unsigned give_key(SSL *ssl, unsigned char *key, unsigned room)
{
    const nr_tls *tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    if (room < KEY_BYTES)
        return 0;
    memcpy(key, tls->key, KEY_BYTES);
    return KEY_BYTES;
}

static unsigned server_key(SSL *ssl, const char *identity, unsigned char *key, unsigned room)
{
    return identity && strcmp(identity, IDENTITY) == 0 ? give_key(ssl, key, room) : 0;
}

static unsigned client_key(SSL *ssl, const char *hint, char *identity, unsigned identity_room,
                           unsigned char *key, unsigned room)
{
    (void)hint;
    snprintf(identity, identity_room, IDENTITY);
    return give_key(ssl, key, room);
}

/* OpenSSL's own socket uses write(), whose SIGPIPE would end a program that has loaded the client library. */
static int write_quietly(BIO *bio, const char *data, int bytes)
{
    int count = (int)send((int)BIO_get_fd(bio, NULL), data, (size_t)bytes, MSG_NOSIGNAL);
    BIO_clear_retry_flags(bio);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        BIO_set_retry_write(bio);
    return count;
}

static bool configure(nr_tls *tls)
{
    const BIO_METHOD *plain = BIO_s_socket();
    BIO_METHOD *quiet = tls->quiet_socket = BIO_meth_new(BIO_TYPE_SOCKET, "socket without SIGPIPE");
    SSL_CTX *context = tls->context = SSL_CTX_new(tls->is_server ? TLS_server_method() : TLS_client_method());
    if (!quiet || !context)
        return false;
    BIO_meth_set_write(quiet, write_quietly);
    BIO_meth_set_read(quiet, BIO_meth_get_read(plain));
    BIO_meth_set_ctrl(quiet, BIO_meth_get_ctrl(plain));
    BIO_meth_set_create(quiet, BIO_meth_get_create(plain));
    BIO_meth_set_destroy(quiet, BIO_meth_get_destroy(plain));

    SSL_CTX_set_app_data(context, tls);
    /* Messages carry their own lengths, so a missing close_notify hides nothing. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_num_tickets(context, 0);
    if (tls->is_server) {
        SSL_CTX_set_psk_server_callback(context, server_key);
    } else {
        SSL_CTX_set_psk_client_callback(context, client_key);
        /* Nothing is trusted, so a server that offers a certificate in place of the key is refused. */
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    }
    /* A key given through these callbacks is tied to SHA-256. */
    return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256");
}

int nr_tls_open(const char *key_file, bool is_server, nr_tls **result, nr_error *error)
{
    nr_tls *tls = calloc(1, sizeof *tls);
    if (!tls)
        return nr_fail_memory(error, "TLS");
    tls->is_server = is_server;
    int status = read_key(key_file, tls->key, error);
    if (!status && !configure(tls))
        status = nr_fail(error, -ENOTSUP, "OpenSSL cannot set up TLS 1.3");
    if (status) {
        nr_tls_close(tls);
        return status;
    }
    *result = tls;
    return 0;
}

void nr_tls_close(nr_tls *tls)
{
    if (!tls)
        return;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->quiet_socket);
    OPENSSL_cleanse(tls->key, sizeof tls->key);
    free(tls);
}

SSL *nr_tls_wrap(nr_tls *tls, int fd)
{
    SSL *ssl = SSL_new(tls->context);
    BIO *bio = ssl ? BIO_new(tls->quiet_socket) : NULL;
    if (!bio) {
        SSL_free(ssl);
        return NULL;
    }
    BIO_set_fd(bio, fd, BIO_NOCLOSE);
    SSL_set_bio(ssl, bio, bio);
    (tls->is_server ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
    return ssl;
}
