import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/** Serves the folder in the first argument on loopback, and prints the port. */
public final class Launcher {
  public static void main(String[] arguments) throws Exception {
    var catalog = new JdbcCatalog();
    catalog.setConf(new Configuration());
    String database = "jdbc:sqlite:" + arguments[0] + "/catalog.db";
    catalog.initialize(
        "test",
        Map.of("uri", database, "warehouse", arguments[0], "clients", "1", "jdbc.schema-version", "V1"));

    var context = new ServletContextHandler();
    var servlet = new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
    context.addServlet(new ServletHolder(servlet), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", 0));
    var connector = (ServerConnector) server.getConnectors()[0];
    // Names are percent-encoded, and Jetty refuses some encoded characters by default.
    var http = connector.getConnectionFactory(HttpConnectionFactory.class).getHttpConfiguration();
    http.setUriCompliance(UriCompliance.UNSAFE);
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    server.setHandler(context);
    server.start();
    System.out.println(connector.getLocalPort());
    // It ends with the process that started it.
    System.in.read();
    System.exit(0);
  }
}
