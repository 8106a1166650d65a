/* The run's own certificate authority. */
#include "launch/gate/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "base/text.h"

DEFINE_CLEANUP(BIGNUM *, BN_free)
DEFINE_CLEANUP(BIO *, BIO_free)
DEFINE_CLEANUP(X509_EXTENSION *, X509_EXTENSION_free)

enum {
    /* A guest's clock may lag, and a server may run for years. Only that guest trusts the key. */
    DAYS_BEFORE = 1,
    DAYS_AFTER = 3650,

    SERIAL_BITS = 127,
};

struct extension {
    int id;
    const char *value;
};

static bool add_extension(X509 *certificate, X509 *issuer, const struct extension *wanted)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    CLEANUP(auto_X509_EXTENSION_free)
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, wanted->id, wanted->value);
    return extension && X509_add_ext(certificate, extension, -1);
}

/* Signs KEY as NAME. EXTENSIONS ends with a zero id. The first certificate is the CA's own. */
static X509 *certify(const struct authority *authority, EVP_PKEY *key, const char *name,
                     const struct extension *extensions)
{
    CLEANUP(auto_BN_free) BIGNUM *serial = BN_new();
    X509 *certificate = X509_new();
    X509 *issuer = authority->certificate ? authority->certificate : certificate;
    bool is_sound = serial && certificate && X509_set_version(certificate, X509_VERSION_3) &&
                    BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                    BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
                    X509_time_adj_ex(X509_getm_notBefore(certificate), -DAYS_BEFORE, 0, NULL) &&
                    X509_time_adj_ex(X509_getm_notAfter(certificate), DAYS_AFTER, 0, NULL) &&
                    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN",
                                               MBSTRING_ASC, (const uint8_t *)name, -1, -1, 0) &&
                    X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
                    X509_set_pubkey(certificate, key);

    for (; is_sound && extensions->id; extensions++)
        is_sound = add_extension(certificate, issuer, extensions);
    if (is_sound && X509_sign(certificate, authority->key, EVP_sha256()))
        return certificate;
    X509_free(certificate);
    return NULL;
}

/* The seed goes into a P-256 key in SEC 1's form. Without its top bit it is below the order. */
static EVP_PKEY *key_from_seed(const char *seed)
{
    enum { SCALAR_AT = 7, SCALAR_SIZE = 32 };
    uint8_t form[] = {
        0x30, 0x31, 0x02, 0x01, 0x01, 0x04, SCALAR_SIZE, [SCALAR_AT + SCALAR_SIZE] = 0xa0,
        0x0a, 0x06, 0x08, 0x2a, 0x86, 0x48, 0xce,        0x3d,
        0x03, 0x01, 0x07};
    const uint8_t *next = form;
    size_t size = 0;

    if (!OPENSSL_hexstr2buf_ex(form + SCALAR_AT, SCALAR_SIZE, &size, seed, '\0') ||
        size != SCALAR_SIZE)
        return NULL;
    form[SCALAR_AT] &= 0x7f;
    return d2i_PrivateKey(EVP_PKEY_EC, NULL, &next, sizeof form);
}

bool authority_create(struct authority *authority, const char *seed, struct error *err)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };

    authority->key = seed ? key_from_seed(seed) : EVP_EC_gen("P-256");
    authority->server_key = EVP_EC_gen("P-256");
    if (authority->key && authority->server_key)
        authority->certificate =
            certify(authority, authority->key, "hutch CA for one run", extensions);
    return authority->certificate || error_set(err, ERROR_FAILED, "OpenSSL can't make a CA");
}

void authority_free(struct authority *authority)
{
    for (size_t i = 0; i < AUTHORITY_CACHE_SIZE; i++)
        X509_free(authority->issued[i].certificate);
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->key);
    EVP_PKEY_free(authority->server_key);
}

void authority_put_certificate(const struct authority *authority, struct buffer *out)
{
    CLEANUP(auto_BIO_free) BIO *memory = BIO_new(BIO_s_mem());
    char *text;

    if (memory && PEM_write_bio_X509(memory, authority->certificate)) {
        long size = BIO_get_mem_data(memory, &text);
        buffer_append(out, text, (size_t)size);
    }
}

void authority_put_der(const struct authority *authority, struct buffer *out)
{
    uint8_t *der = NULL;
    int size = i2d_X509(authority->certificate, &der);

    buffer_append(out, der, (size_t)LARGER(size, 0));
    OPENSSL_free(der);
}

X509 *authority_issue(struct authority *authority, const struct host_name *host)
{
    char name[sizeof "DNS:" + LINK_NAME_MAX];
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, name},
        {0},
    };

    for (size_t i = 0; i < AUTHORITY_CACHE_SIZE; i++)
        if (text_equal(authority->issued[i].host.s, host->s) && authority->issued[i].certificate)
            return authority->issued[i].certificate;

    /* A host holds no comma, so it can't add a name of its own. */
    snprintf(name, sizeof name, "%s:%s", host_is_address(host) ? "IP" : "DNS", host->s);
    size_t place = authority->issued_count++ % AUTHORITY_CACHE_SIZE;
    X509_free(authority->issued[place].certificate);
    authority->issued[place].host = *host;
    authority->issued[place].certificate =
        certify(authority, authority->server_key, "hutch gate", extensions);
    return authority->issued[place].certificate;
}
