// Prints the body at each URL, by Java's newer HTTP client and by its older one.
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

public class Get {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
            System.out.println(
                HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
            System.out.println(new String(URI.create(url).toURL().openStream().readAllBytes()));
        }
    }
}
