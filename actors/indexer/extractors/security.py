"""Places that a security review looks at. A row is a place to look, not a verdict."""

from actors.indexer.project import Project
from actors.indexer.tables import Rows, local_table
from actors.indexer.vocabulary import Api, CallSite, argument

AUTH = Api(
    "django.contrib flask_login flask_security flask_jwt_extended flask_httpauth flask_principal "
    "rest_framework starlette.authentication",
    "login_required permission_required user_passes_test staff_member_required fresh_login_required "
    "roles_required roles_accepted auth_required jwt_required permission_classes authentication_classes "
    "requires login_not_required",
)
AUTH_MIXINS = Api("django.contrib.auth", "LoginRequiredMixin PermissionRequiredMixin UserPassesTestMixin")
METHOD_DECORATOR = Api("django.utils", "method_decorator")
SUBPROCESS = Api("subprocess", "run call check_call check_output Popen")
DIGESTS = Api("hashlib", "new")
CALLS = (
    ("password_hash", Api("bcrypt", "hashpw checkpw kdf")),
    ("password_hash", Api("argon2 passlib pwdlib", "hash verify encrypt verify_and_update")),
    ("password_hash", Api("hashlib", "pbkdf2_hmac scrypt")),
    ("password_hash", Api("werkzeug flask_bcrypt", "generate_password_hash check_password_hash")),
    ("password_hash", Api("django.contrib.auth.hashers", "make_password check_password")),
    (
        "jwt",
        Api("jwt jose authlib.jose joserfc", "encode decode get_unverified_header get_unverified_claims"),
    ),
    ("jwt", Api("flask_jwt_extended", "create_access_token create_refresh_token decode_token")),
    ("shell", Api("os subprocess asyncio", "system popen getoutput getstatusoutput create_subprocess_shell")),
    (
        "process",
        Api("os", "execl execle execlp execv execve execvp spawnl spawnlp spawnv spawnvp posix_spawn"),
    ),
    ("process", Api("asyncio", "create_subprocess_exec")),
    ("path", Api("builtins io codecs", "open")),
    ("path", Api("os.path", "join")),
    ("path", Api("os", "open remove unlink rmdir rename replace mkdir makedirs chmod chown symlink")),
    ("path", Api("shutil", "rmtree copy copy2 copyfile copytree move unpack_archive")),
    ("path", Api("pathlib", "Path open read_text read_bytes write_text write_bytes unlink")),
    ("path", Api("flask tarfile zipfile", "send_file send_from_directory extractall")),
    ("eval", Api("builtins", "eval exec compile __import__")),
    ("weak_crypto", Api("hashlib", "md5 sha1")),
    ("weak_crypto", Api("cryptography", "MD5 SHA1 TripleDES Blowfish ARC4 IDEA ECB")),
    *(
        ("weak_crypto", Api(f"Crypto.{module} Cryptodome.{module}", "new"))
        for module in ("Hash.MD5", "Hash.MD4", "Hash.SHA1", "Cipher.DES", "Cipher.DES3", "Cipher.ARC4")
    ),
)
SQL_BUILDERS = Api("sqlalchemy sqlmodel django.db pandas", "text RawSQL read_sql read_sql_query")
SQL_METHODS = ("execute", "executemany", "executescript", "exec_driver_sql", "raw")
PATH_METHODS = ("read_text", "read_bytes", "write_text", "write_bytes")  # as in `(root / name).read_text()`


@local_table("kind name target detail guess")
def security(project: Project) -> Rows:
    """`kind` is `auth`, `password_hash`, `jwt`, `sql` (interpolated), `shell`, `process` (no shell), `path`,
    `eval` or `weak_crypto`, in the definition `name`. `guess` if the receiver's type is unknown."""

    def row(kind: str, site: CallSite) -> tuple[object, ...]:
        guess = site.entity.startswith("?")
        return site, kind, site.scope, None if guess else project.display(site.entity), site.spelling, guess

    for each, decorator, _ in project.decorated(AUTH):
        yield each, "auth", each.name, project.name_of(decorator), project.spell(decorator), False
    for each, decorator, _ in project.decorated(METHOD_DECORATOR):
        for inner in project.items(argument(decorator, 0, "decorator")):
            if project.value_is(inner, AUTH):
                yield each, "auth", each.name, project.name_of(inner), project.spell(inner), False
    for each, mixin in project.subclasses(AUTH_MIXINS):
        yield each, "auth", each.name, f"django.contrib.auth.mixins.{mixin}", mixin, False
    for kind, api in CALLS:
        for site in project.calls_to(api):
            if site.argument(None, "usedforsecurity") != "False" and not site.entity.startswith(
                "builtins.str."
            ):
                yield row(kind, site)
    for site in project.calls_to(DIGESTS):
        if (site.argument(0, "name") or "").strip("'\"").lower() in ("md4", "md5", "sha1"):
            yield row("weak_crypto", site)
    for site in project.calls_to(SUBPROCESS):
        yield row("process" if site.argument(None, "shell") in (None, "False") else "shell", site)
    for site in (*project.calls_to(SQL_BUILDERS), *project.calls_named(*SQL_METHODS)):
        if site.arguments and site.arguments[0][1] == "interpolated":
            yield row("sql", site)
    for site in project.calls_named("extra"):
        if any(
            keyword in ("where", "tables") and kind == "interpolated" for keyword, kind, _ in site.arguments
        ):
            yield row("sql", site)
    for site in project.calls_named(*PATH_METHODS):
        if site.entity.startswith("?"):
            yield row("path", site)
