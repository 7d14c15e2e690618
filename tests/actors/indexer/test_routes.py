def routes(index):
    return {
        (path, methods.replace('"', ""), handler)
        for path, methods, handler in index.rows("path, methods, handler", "routes")
    }


def test_flask_routes_have_their_full_paths(index):
    index({
        "app/compat.py": "from flask import Blueprint as Section",
        "app/views.py": """
            from flask.views import MethodView
            from flask_restful import Api, Resource
            from .compat import Section
            outer, other = None, None
            shop = Section("shop", __name__, url_prefix="/ignored")
            items = Section("items", __name__, url_prefix="/items/")
            shop.register_blueprint(items)
            @items.route("/<int:id>", methods=("get", "POST"))
            @items.delete("")
            def item(id): ...
            class Cart(MethodView):
                def get(self): ...
                def put(self): ...
            shop.add_url_rule("/cart", view_func=Cart.as_view("cart"))
            class Order(Resource):
                def post(self): ...
            api = Api(shop, prefix="/v1")
            api.add_resource(Order, "/orders", "/o")
        """,
        "app/__init__.py": """
            import flask
            from . import views
            PREFIX = "/shop"
            def health(app):
                @app.get("/health")
                def check(): ...
            def create_app():
                app = flask.Flask(__name__)
                for each in [views.shop]:
                    app.register_blueprint(each, url_prefix=f"{PREFIX}/en")
                health(app)
                return app
        """,
        "lookalike.py": "class App:\n def route(self, p): ...\napp = App()\n@app.route('/no')\ndef no(): ...",
    })  # fmt: skip
    assert routes(index) == {
        ("/shop/en/items/<int:id>", "[GET,POST]", "app.views.item"),
        ("/shop/en/items/", "[DELETE]", "app.views.item"),
        ("/shop/en/cart", "[GET,PUT]", "app.views.Cart"),
        ("/shop/en/v1/orders", "[POST]", "app.views.Order"),
        ("/shop/en/v1/o", "[POST]", "app.views.Order"),
        ("/health", "[GET]", "app.health.check"),
    }


def test_fastapi_routes_and_dependencies(index):
    index({
        "backend/app/__init__.py": "",
        "backend/app/users/__init__.py": "from .router import router",
        "backend/app/users/router.py": """
            from typing import Annotated
            from fastapi import APIRouter, Depends
            def session(): ...
            class Page: ...
            Session = Annotated[int, Depends(session)]
            class Router(APIRouter): ...
            router = Router(prefix="/users")
            @router.api_route("/{id}", methods=["PUT", "PATCH"])
            async def change(db: Session, page: Page = Depends()): ...
        """,
        "backend/app/main.py": """
            from fastapi import FastAPI
            from app import users
            class Settings:
                API: str = "/api"
            settings = Settings()
            app = FastAPI()
            inner = FastAPI()
            inner.include_router(users.router, prefix=settings.API + "/v1")
            app.mount("/inner", inner)
        """,
    })  # fmt: skip
    module = "backend.app.users.router"
    assert routes(index) == {("/inner/api/v1/users/{id}", "[PATCH,PUT]", f"{module}.change")}
    assert index.rows("parameter, target", "dependencies") == {
        ("db", f"{module}.session"),
        ("page", f"{module}.Page"),
    }


def test_django_routes_through_includes_and_routers(index):
    index({
        "site/__init__.py": "",
        "site/urls.py": """
            from django.urls import include, path
            urlpatterns = [path("blog/", include("blog.urls"))]
            urlpatterns += [path("old/", include(("blog.urls", "old")))]
        """,
        "blog/__init__.py": "",
        "blog/views.py": """
            from django.views import generic
            from django.views.decorators.http import require_POST
            from rest_framework import decorators, viewsets
            def home(request): ...
            @require_POST
            def vote(request): ...
            class Detail(generic.DetailView):
                def post(self): ...
            class Tags(viewsets.ReadOnlyModelViewSet):
                @decorators.action(detail=True, methods=["post"])
                def merge(self): ...
        """,
        "blog/urls.py": """
            from django.contrib.auth.decorators import login_required
            from django.urls import path as p, re_path
            from rest_framework.routers import SimpleRouter
            from . import views
            router = SimpleRouter()
            router.register("tags", views.Tags)
            urlpatterns = [p("", views.home), re_path(r"^vote/$", login_required(views.vote))] + router.urls
            urlpatterns.append(p("<int:pk>/", views.Detail.as_view()))
        """,
    })  # fmt: skip
    inside = {
        ("", "[*]", "home"),
        ("vote/$", "[POST]", "vote"),
        ("<int:pk>/", "[GET,POST]", "Detail"),
        ("tags/$", "[GET]", "Tags"),
        ("tags/(?P<pk>[^/.]+)/$", "[GET]", "Tags"),
        ("tags/(?P<pk>[^/.]+)/merge/$", "[POST]", "Tags.merge"),
    }
    assert routes(index) == {
        (prefix + path, methods, f"blog.views.{view}")
        for prefix in ("blog/", "old/")
        for path, methods, view in inside
    }
